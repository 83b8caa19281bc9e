"""From dust to images and from images to polar views, in plain arrays and units of r_p."""
