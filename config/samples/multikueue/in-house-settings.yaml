kinds:
- apiVersion: example.com/v1
  kind: Trainer
  plural: trainers
  templates: [spec.workers.*.template]
  managedBy: {path: spec.managedBy, native: example.com/operator}
