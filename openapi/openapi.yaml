openapi: 3.0.3
info: {title: Offshoot, version: "1"}
paths: {}
