"""Prints the API's description."""

from tempfile import TemporaryDirectory

from recaudit_service.app import create_app
from recaudit_service.platform.openapi import openapi_yaml
from recaudit_service.platform.settings import Settings
from recaudit_service.wiring import connect

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(openapi_yaml(create_app(connect(Settings.model_validate({"data_dir": folder})))), end="")
