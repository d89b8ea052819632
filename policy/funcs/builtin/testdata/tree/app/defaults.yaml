port: 80
tls: {ciphers: [a, b]}
