github.com:
    oauth_token: sample-not-a-real-token
    git_protocol: ssh
