"""Controls that all pages share, with their JavaScript and CSS."""
