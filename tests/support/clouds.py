"""Keeps the clouds' SDKs from this machine's credentials, and from every host but our own servers."""

import os
import socket

THEIR_VARIABLES = (
    "AWS_",
    "AZURE_",
    "GOOGLE_",
    "GCE_",
    "GCLOUD_",
    "CLOUD_ML_",
    "CLOUDSDK_",
    "ANTHROPIC_",
    "IDENTITY_",
    "MSI_",
    "IMDS_",
    "APPENGINE_",
)


def shut_out_clouds(patch, folder):
    """Each default chain ends at a metadata address. These are the SDKs' own switches for leaving that out."""
    for name in [name for name in os.environ if name.startswith(THEIR_VARIABLES)]:
        patch.delenv(name)
    patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    patch.setenv("AZURE_TOKEN_CREDENTIALS", "EnvironmentCredential")
    patch.setenv("NO_GCE_CHECK", "true")
    # Google's chain stops at a file that is named but missing.
    files = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "GOOGLE_APPLICATION_CREDENTIALS")
    for name in (*files, "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR"):
        patch.setenv(name, str(folder / name.lower()))


def only_loopback(patch):
    """Refuses any other host before a packet is sent. Returns the list that those hosts are added to."""
    refused = []
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def check(host):
        if os.fsdecode(host or "") not in ("127.0.0.1", "localhost", "::1"):
            refused.append(host)
            raise OSError(f"A test must not reach {host}.")

    def checked_look_up(host, *arguments, **keywords):
        check(host)
        return look_up(host, *arguments, **keywords)

    def checked_connect(self, address):
        if self.family in (socket.AF_INET, socket.AF_INET6):
            check(address[0])
        return connect(self, address)

    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        patch.delenv(name)
    patch.setattr(socket, "getaddrinfo", checked_look_up)
    patch.setattr(socket.socket, "connect", checked_connect)
    return refused
