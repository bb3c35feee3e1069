# A run's bundles as a KubeRay service. Replace the words in capitals; docs/cluster.md has the commands and the secret.

apiVersion: ray.io/v1
kind: RayService
metadata:
  name: cemap
spec:
  # serve/demo.yaml shows the other settings.
  serveConfigV2: |
    applications:
      - name: cemap
        route_prefix: /
        import_path: cemap.serving:build
        args:
          bundles:
            - s3://BUCKET/runs/paper/bundles/commercial-c2
          concurrent_batches: 4
        deployments:
          - name: Routes
            num_replicas: 2
          - name: MainNetwork
            autoscaling_config: { min_replicas: 2, max_replicas: 4, target_ongoing_requests: 1 }
          - name: MapperEnsemble
            num_replicas: 2
          - name: Reasoner
            num_replicas: 2
  rayClusterConfig:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
      template:
        spec:
          containers:
            - name: head
              image: &image REGISTRY/cemap:0.1.0
              envFrom: &secrets
                - secretRef:
                    name: cemap
              env: &token   # named by itself, so that no pod starts without it
                - name: CEMAP_TOKEN
                  valueFrom:
                    secretKeyRef: { name: cemap, key: CEMAP_TOKEN }
              resources:
                limits: { cpu: "2", memory: 8Gi }
    workerGroupSpecs:
      - groupName: serve
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: serve
                image: *image
                envFrom: *secrets
                env: *token
                resources:
                  limits: { cpu: "4", memory: 8Gi }
