"""Cells as the agent and the user leave them."""

import base64
import io

from PIL import Image


def png(colour="teal", size=(60, 40)):
    file = io.BytesIO()
    Image.new("RGB", size, colour).save(file, "PNG")
    return base64.b64encode(file.getvalue()).decode()


def markdown(source, role=None, id=None, attachments=None, **ours):
    metadata = {"dsagent": {"role": role, **ours}} if role else {}
    optional = {name: value for name, value in {"id": id, "attachments": attachments}.items() if value}
    return {"cell_type": "markdown", "metadata": metadata, "source": source, **optional}


def code(source, *outputs, **more):
    return markdown(source, **more) | {"cell_type": "code", "execution_count": None, "outputs": list(outputs)}


def printed(text):
    return {"output_type": "stream", "name": "stdout", "text": text}


def shown(data):
    return {"output_type": "display_data", "metadata": {}, "data": data}


def notebook(*cells):
    return {"cells": list(cells), "metadata": {}, "nbformat": 4, "nbformat_minor": 5}
