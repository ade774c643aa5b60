import os

from hypothesis import HealthCheck, settings

os.environ["RSA_LAB_RATES"] = "default"  # No choice that a test sees depends on a timing.
os.environ["RSA_LAB_QUIET"] = "1"  # Nor does any output depend on what is in the cache.

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
