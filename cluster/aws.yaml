# For Ray's cluster launcher: a head that only drives, CPU workers that render, and GPU workers that train and search.
# Replace the words in capitals. docs/cluster.md has the commands.
#
# AMI_ID is an Ubuntu image with Docker, NVIDIA's container toolkit, and a driver of version 580 or later:
#
#     aws ssm get-parameter --region us-west-2 --query Parameter.Value --output text \
#         --name /aws/service/deeplearning/ami/x86_64/base-oss-nvidia-driver-gpu-ubuntu-24.04/latest/ami-id
#
# The roles of both instance profiles need access to the bucket. The head starts the workers, so its role also needs
# the policies AmazonEC2FullAccess and aws-head-policy.json. For a private registry, log in with initialization_commands.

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
      ImageId: &image AMI_ID
      IamInstanceProfile: { Name: HEAD_PROFILE }
      BlockDeviceMappings: &disk
        - { DeviceName: /dev/sda1, Ebs: { VolumeSize: 256 } }
  render:
    min_workers: 4
    max_workers: 4
    resources: {}
    node_config:
      InstanceType: c7a.8xlarge
      InstanceMarketOptions: { MarketType: spot }   # a lost node loses only the parts that it was writing
      ImageId: *image
      IamInstanceProfile: { Name: WORKER_PROFILE }
      BlockDeviceMappings: *disk
  search:
    min_workers: 2
    max_workers: 2
    resources: {}
    docker:   # The launcher adds NVIDIA's runtime, which shows a container no GPU unless this is set.
      worker_run_options: [--env NVIDIA_VISIBLE_DEVICES=all]
    node_config:
      InstanceType: g6.4xlarge
      ImageId: *image
      IamInstanceProfile: { Name: WORKER_PROFILE }
      BlockDeviceMappings: *disk

# The image has everything. Left out, these would install another Ray.
setup_commands: []
head_setup_commands: []
worker_setup_commands: []
