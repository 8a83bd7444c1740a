"""Pictures and explanations. They read graphs and never change them."""
