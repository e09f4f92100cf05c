"""Word errors, speaker similarity and naturalness, as pretrained models estimate them."""
