# For Ray's cluster launcher: a head that only drives, CPU workers that render, and GPU workers that train and search.
# Replace the words in capitals. docs/cluster.md has the commands.

cluster_name: cemap
max_workers: 6

provider:
  type: aws
  region: us-west-2

auth:
  ssh_user: ubuntu

docker:
  image: REGISTRY/cemap:0.1.0
  container_name: cemap
  run_options:
    - --ulimit nofile=65536:65536
    - --env MLFLOW_TRACKING_URI=https://MLFLOW_HOST

# A stage sizes its pool for the nodes that are up when it starts, so each kind has a fixed number.
head_node_type: head
available_node_types:
  head:
    resources: { CPU: 0 }
    node_config:
      InstanceType: m7i.xlarge
  render:
    min_workers: 4
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: c7a.8xlarge
      InstanceMarketOptions: { MarketType: spot }   # a lost node loses only the parts that it was writing
      IamInstanceProfile: { Name: PROFILE_WITH_ACCESS_TO_THE_BUCKET }
      BlockDeviceMappings: &disk
        - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }
  search:
    min_workers: 2
    max_workers: 2
    resources: {}
    node_config:
      InstanceType: g6.4xlarge
      IamInstanceProfile: { Name: PROFILE_WITH_ACCESS_TO_THE_BUCKET }
      BlockDeviceMappings: *disk

# The image has everything. Left out, these would install another Ray.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
