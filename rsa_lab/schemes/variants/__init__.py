"""The variants of RSA that the papers mention."""
