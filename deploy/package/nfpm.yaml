# The package of weir or weir-agent. The script "build" substitutes the placeholders, and runs nfpm in the directory that contains root/.
name: "@NAME@"
arch: "@ARCH@"
version: "@VERSION@"
version_schema: none
section: web
maintainer: "@MAINTAINER@"
description: "@DESCRIPTION@"
license: MIT
depends: [@DEPENDS@]

contents:
  - { src: root/usr/bin/*, dst: /usr/bin/ }
  - { src: root/usr/lib/systemd/system/*, dst: /lib/systemd/system/, packager: deb }
  - { src: root/usr/lib/systemd/system/*, dst: /usr/lib/systemd/system/, packager: rpm }
  - { src: root/usr/share/doc/@NAME@, dst: /usr/share/doc/@NAME@, type: tree }
  - { src: root/usr/share/man/man1/*, dst: /usr/share/man/man1/ }
  - { src: root/usr/share/bash-completion/completions/*, dst: /usr/share/bash-completion/completions/ }
  - { src: root/usr/share/fish/vendor_completions.d/*, dst: /usr/share/fish/vendor_completions.d/ }
  - { src: root/usr/share/zsh/site-functions/*, dst: /usr/share/zsh/vendor-completions/, packager: deb }
  - { src: root/usr/share/zsh/site-functions/*, dst: /usr/share/zsh/site-functions/, packager: rpm }
  - { dst: /etc/weir, type: dir }
  - src: root/usr/share/doc/@NAME@/examples/@NAME@.toml
    dst: /etc/weir/@NAME@.toml
    type: config|noreplace
    file_info: { mode: 0o640, owner: root, group: weir }

overrides:
  deb:
    scripts: { preinstall: preinstall, postinstall: deb-postinst, preremove: deb-prerm, postremove: deb-postrm }
  rpm:
    scripts: { preinstall: preinstall, postinstall: rpm-post, preremove: rpm-preun }
deb:
  predepends: [passwd]
