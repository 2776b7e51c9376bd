"""The operations behind `nn.functional`: layers, activations and losses."""
