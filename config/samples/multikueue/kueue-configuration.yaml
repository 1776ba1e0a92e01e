multiKueue:
  externalFrameworks:
  - name: Trainer.v1.example.com
