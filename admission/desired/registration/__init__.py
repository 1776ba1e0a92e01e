"""The MutatingWebhookConfiguration and its match conditions."""
