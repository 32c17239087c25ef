"""The reconstruction kernel: windows to latent coordinates, then the basis."""
