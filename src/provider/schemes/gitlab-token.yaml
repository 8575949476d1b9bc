header: X-Gitlab-Token
algorithm: token
