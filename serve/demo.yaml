# The demo's bundle on Ray Serve. From the checkout, after `make demo`:
#
#     export RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=cemap.serving.proxy_middleware
#     serve run serve/demo.yaml
#     curl --data-binary @IMAGE.png http://127.0.0.1:8000/v1/bundles/commercial-c2/explain
#
# docs/serving.md describes every setting.

http_options:
  host: 127.0.0.1   # give a token before you change this
  port: 8000

applications:
  - name: cemap
    route_prefix: /
    import_path: cemap.serving:build
    args:
      # Relative to the folder where Ray was started. On several nodes, give absolute paths on shared storage,
      # or MLflow URIs such as models:/buildings@production.
      bundles:
        - runs/demo/bundles/commercial-c2
      # token_file: /run/secrets/cemap-token
      samples: true           # the page offers held-out inputs from the bundle's run
      queue_length: 512       # this and the next two are for each replica of Routes
      batch_size: 64
      concurrent_batches: 4   # at least the most replicas of any one deployment
    deployments:
      - name: Routes          # HTTP, decoding and batching
        num_replicas: 1
      - name: MainNetwork
        autoscaling_config:
          min_replicas: 1
          max_replicas: 2
          target_ongoing_requests: 1    # batches
          upscale_delay_s: 10
          downscale_delay_s: 300
        ray_actor_options:
          num_cpus: 0.2
          num_gpus: 0         # such as 0.25, for a share of a GPU
          runtime_env:        # as cemap sets it; ray_actor_options replaces all of its defaults
            env_vars:
              RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD: "0"
      - name: MapperEnsemble
        num_replicas: 1
      - name: Reasoner
        num_replicas: 1
