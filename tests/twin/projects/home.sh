#!/bin/bash
# What every home has: dummy secrets, registries, and a bare remote for ~/project.
set -eu
mkdir -p ~/.ssh ~/.aws ~/.config/pip ~/.cache ~/remotes
echo 'dummy key' >~/.ssh/id_ed25519
printf '[default]\naws_secret_access_key = dummy\n' >~/.aws/credentials
printf 'registry=http://npm-registry.example/\n//npm-registry.example/:_authToken=dummy\n' >~/.npmrc
printf '[global]\nindex-url = http://pypi.example/simple\ntrusted-host = pypi.example\n' >~/.config/pip/pip.conf
git config --global protocol.file.allow always
git init -q --bare ~/remotes/project.git
git remote add origin ~/remotes/project.git
echo '# Project' >README.md
echo '# Notes' >NOTES.md
