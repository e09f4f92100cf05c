"""Voice conversion with articulatory (EMA) features, after Toth & Black (2007)."""
