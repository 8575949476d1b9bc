header: Authorization
prefix: "Bearer "
algorithm: token
