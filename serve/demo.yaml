# The demo's bundle on Ray Serve. From the checkout, after `make demo`:
#
#     serve run serve/demo.yaml
#     curl --data-binary @IMAGE.png http://127.0.0.1:8000/v1/bundles/commercial-c2/explain

http_options:
  host: 127.0.0.1   # the service has no authentication
  port: 8000

applications:
  - name: cemap
    route_prefix: /
    import_path: cemap.serving:build
    args:
      # Relative to the folder where Ray was started. On several nodes, give absolute paths on shared storage.
      bundles:
        - runs/demo/bundles/commercial-c2
    deployments:
      - name: MainNetwork
        num_replicas: 1
      - name: MapperEnsemble
        num_replicas: 1
      - name: Reasoner
        num_replicas: 1
