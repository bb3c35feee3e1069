"""Starting or joining Ray, its pools and trials, and every use of Ray's internals."""
