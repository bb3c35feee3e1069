"""Gymnasium environments and the agents that play them."""
