#!/bin/sh
set -e
rm -f build.zip
zip -qr build.zip .next public package.json
