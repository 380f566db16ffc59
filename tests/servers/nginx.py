"""A real nginx on loopback that serves HTTPS under a path, with a certificate of its own."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

import pytest

from tests.support import eventually

CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    location {prefix}/ {{
      proxy_pass {upstream};
      client_max_body_size 101m;
    }}
  }}
}}
"""


@contextmanager
def proxy(folder, port, prefix, upstream):
    """If `upstream` ends with a slash, nginx takes the prefix off."""
    if not (program := shutil.which("nginx")):
        pytest.skip("nginx is not on PATH")
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=127.0.0.1 -days 1"
    files = ["-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(["openssl", *request.split(), *files], cwd=folder, check=True, capture_output=True)
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port, prefix=prefix, upstream=upstream))
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:

        def listens():
            assert process.poll() is None
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listens)
            yield
        finally:
            process.terminate()
