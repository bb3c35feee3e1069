# One image for the head, the render workers, the GPU workers and the service. From the checkout:
#
#     docker build --file cluster/Dockerfile --tag REGISTRY/cemap:0.1.0 .
#
# On Linux, torch brings its own CUDA libraries, so a GPU node needs only NVIDIA's container toolkit, and
# a driver of version 580 or later.

# bpy exists for Python 3.11 only.
FROM python:3.11-slim-bookworm

# The libraries that bpy links against; a compiler for the search's kernel; ssh and rsync for Ray's autoscaler; and
# wget for KubeRay's probes.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        libx11-6 libxrender1 libxfixes3 libxi6 libxkbcommon0 libsm6 libice6 libgl1 \
        gcc libc6-dev openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/cemap
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY cemap cemap
# The autoscaler needs boto3, and so does MLflow for artifacts in S3.
# The study files are left in /opt/cemap/jobs.
RUN pip install --no-cache-dir --constraint constraints.txt '.[render,gym,huggingface]' boto3 \
    && rm -r cemap \
    && cemap init paper jobs

# NVIDIA_VISIBLE_DEVICES is left to aws.yaml and to Kubernetes. Set here, it would show every pod all its node's GPUs.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH=cemap.serving.proxy_middleware
