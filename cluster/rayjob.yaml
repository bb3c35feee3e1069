# The paper's study as a KubeRay job. Replace the words in capitals; docs/cluster.md has the commands and the secret.

apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: cemap-paper
spec:
  entrypoint: cemap run /opt/cemap/jobs/paper.toml --out s3://BUCKET/runs/paper
  backoffLimit: 3   # each retry starts a new cluster, and goes on from the work in the bucket
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"   # it only drives
      template:
        spec:
          containers:
            - name: head
              image: &image REGISTRY/cemap:0.1.0
              envFrom: &secrets
                - secretRef:
                    name: cemap
              resources:
                limits: { cpu: "4", memory: 16Gi }
    # A stage sizes its pool for the nodes that are up when it starts, so each group has a fixed number.
    workerGroupSpecs:
      - groupName: render
        replicas: 4
        minReplicas: 4
        maxReplicas: 4
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: render
                image: *image
                envFrom: *secrets
                resources:
                  limits: { cpu: "16", memory: 32Gi }
      - groupName: search
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: search
                image: *image
                envFrom: *secrets
                resources:
                  limits: { cpu: "8", memory: 48Gi, nvidia.com/gpu: "1" }
