# Weir for the nginx on this host, with the dashboard at http://127.0.0.1:7180:
#     WEIR_PASSWORD=... docker compose up -d
name: weir

services:
  weir:
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile, target: weir }
    command: [weir, run, --nginx-conf=/etc/nginx/nginx.conf]
    environment:
      WEIR_PASSWORD: ${WEIR_PASSWORD:?choose a password for the dashboard}
    # The group with read access to the logs: adm, on Debian.
    group_add: ["4"]
    ports: ["127.0.0.1:7180:7180"]
    volumes:
      - /etc/nginx:/etc/nginx:ro
      # Debian's nginx.conf includes files from this directory.
      - /usr/share/nginx:/usr/share/nginx:ro
      - /var/log/nginx:/var/log/nginx:ro
      - data:/var/lib/weir
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  data:
