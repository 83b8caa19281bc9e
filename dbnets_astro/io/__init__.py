"""Files: images in, results in and out, and regions both ways."""
