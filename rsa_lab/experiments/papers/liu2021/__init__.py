"""Liu, Tsang and Deng, 2021: multi-key blinded RSA."""
