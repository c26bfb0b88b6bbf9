"""A kernel of our own, which is given none of the user's keys for models."""

import os
from pathlib import Path

from ..kernels.managed import ManagedKernel
from ..models.providers import OWN_KEY, PROVIDERS


def managed_kernel(folder: Path, **more_variables: str) -> ManagedKernel:
    ours = {OWN_KEY, "DSAGENT_TOKEN", "OPENAI_ADMIN_KEY", "OPENAI_CUSTOM_HEADERS"}
    withheld = ours | {name for provider in PROVIDERS.values() for name in provider.key_variables}
    environment = {name: value for name, value in os.environ.items() if name not in withheld} | more_variables
    return ManagedKernel(folder, {**environment, "MPLBACKEND": "module://matplotlib_inline.backend_inline"})
