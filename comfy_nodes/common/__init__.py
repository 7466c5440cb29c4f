"""What the node pack, the bridge and the optimizer all use. It lives here since the pack can import nothing else."""
