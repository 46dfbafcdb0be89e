"""The demo: a made-up shop, a scripted model and a sample library of skills over them."""
