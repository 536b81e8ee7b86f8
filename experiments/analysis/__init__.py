"""From trajectories to measures and findings; and comparing, calibrating and exporting them."""
