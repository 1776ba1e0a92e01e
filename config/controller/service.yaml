# For Prometheus alone.
apiVersion: v1
kind: Service
metadata:
  name: slicetoll-controller
  namespace: kueue-system
  labels:
    app.kubernetes.io/name: slicetoll
spec:
  selector: {app.kubernetes.io/name: slicetoll-controller}
  ports:
  - {name: metrics, port: 8080, targetPort: http}
