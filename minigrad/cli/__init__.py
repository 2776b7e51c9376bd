"""The `minigrad` command: main.py picks one module per subcommand. Nothing here is public."""
