"""Many small networks as stacked tensors. Hand-written backward passes and torch's internals lie only here."""
