// Makes the archive, the .deb and the .rpm of one tree.

import { chmodSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { MIN_GLIBC } from './portability.js';
import { copy, ROOT, run } from './tools.js';

const { description: SUMMARY, license: LICENCE } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const DETAIL = 'It holds its own Node, and a C library that lets the switch library load on older systems.';
const HOME = '/opt/lanescope';
const COMMAND = '/usr/bin/lanescope';
const SETTINGS = '/etc/default/lanescope';

const fileText = (name) => readFileSync(join(import.meta.dirname, 'files', name), 'utf8');

/** Both formats read a hyphen as the start of their own revision, and sort a tilde before the release. */
const systemVersion = (version) => version.replaceAll('-', '~');

/** Lays the tree out as it is installed, in a new folder. Returns that, and the paths that are outside `HOME`. */
function layOut(tree, scratch, format) {
  const root = join(scratch, format);
  const cache = join(scratch, 'completion');
  run(process.execPath, [join(ROOT, 'bin/run.js'), 'autocomplete', 'create'], { env: { LANESCOPE_CACHE_DIR: cache } });
  const zshFolder = format === 'deb' ? 'vendor-completions' : 'site-functions';
  const files = {
    '/usr/lib/systemd/system/lanescope.service': join(tree, 'deploy/lanescope.service'),
    '/usr/lib/sysusers.d/lanescope.conf': join(tree, 'deploy/lanescope.sysusers'),
    '/usr/share/bash-completion/completions/lanescope': join(cache, 'autocomplete/functions/bash/lanescope.bash'),
    [`/usr/share/zsh/${zshFolder}/_lanescope`]: join(cache, 'autocomplete/functions/zsh/_lanescope'),
  };
  const settings = { [SETTINGS]: join(import.meta.dirname, 'files/settings') };
  for (const [path, from] of Object.entries({ ...files, ...settings })) {
    copy(from, join(root, path));
    // The settings may come to hold a collector's token.
    chmodSync(join(root, path), path === SETTINGS ? 0o640 : 0o644);
  }
  for (const path of [HOME, COMMAND]) mkdirSync(dirname(join(root, path)), { recursive: true });
  run('cp', ['--archive', '--link', tree, join(root, HOME)]);
  symlinkSync(`${HOME}/bin/lanescope`, join(root, COMMAND));
  return { root, paths: [COMMAND, ...Object.keys(files)] };
}

function makeArchive({ tree, arch, version, out }) {
  const path = join(out, `lanescope-${version}-linux-${arch.name}.tar.gz`);
  const plain = ['--sort=name', '--owner=0', '--group=0', '--numeric-owner', '--force-local'];
  run('tar', ['--create', '--gzip', ...plain, '--file', path, basename(tree)], { cwd: dirname(tree) });
  return path;
}

function makeDeb({ tree, arch, version, out, scratch }) {
  const { root } = layOut(tree, scratch, 'deb');
  const script = (action, name) => `#!/bin/sh\nset -e\n[ "$1" = ${action} ] || exit 0\n\n${fileText(name)}`;
  const control = {
    Package: 'lanescope',
    Version: systemVersion(version),
    Architecture: arch.debian,
    Maintainer: 'The Lanescope project',
    Section: 'admin',
    Priority: 'optional',
    'Installed-Size': parseInt(run('du', ['--summarize', '-k', root])),
    Depends: `libc6 (>= ${MIN_GLIBC}), libstdc++6 (>= 8), passwd, procps`,
    Recommends: 'pci.ids | pciutils',
    Description: `${SUMMARY}\n ${DETAIL}`,
  };
  const write = (name, text, mode) => writeFileSync(join(root, 'DEBIAN', name), text, { mode });
  const sums = run('find', ['opt', 'usr', '-type', 'f', '-exec', 'md5sum', '{}', '+'], { cwd: root });
  mkdirSync(join(root, 'DEBIAN'));
  write(
    'control',
    Object.entries(control)
      .map(([name, value]) => `${name}: ${value}\n`)
      .join(''),
  );
  write('conffiles', `${SETTINGS}\n`);
  write('md5sums', sums);
  write('postinst', script('configure', 'after-install.sh'), 0o755);
  write('prerm', script('remove', 'before-removal.sh'), 0o755);

  const path = join(out, `lanescope_${control.Version}_${arch.debian}.deb`);
  run('dpkg-deb', ['--root-owner-group', '-Zgzip', '-z6', '--build', root, path]);
  return path;
}

function makeRpm({ tree, arch, version, out, scratch }) {
  const { root, paths } = layOut(tree, scratch, 'rpm');
  const name = `lanescope-${systemVersion(version)}-1.${arch.gnu}.rpm`;
  const spec = `
%define _rpmfilename ${name}
%define _binary_payload w6.gzdio
%define _build_id_links none
%define __os_install_post %{nil}
Name: lanescope
Version: ${systemVersion(version)}
Release: 1
Summary: ${SUMMARY}
License: ${LICENCE}
# Otherwise the package would offer its glibc to the whole system.
AutoReqProv: no
Requires: glibc >= ${MIN_GLIBC}, libstdc++.so.6()(64bit), bash, coreutils, findutils, grep, util-linux
Requires(post): /usr/sbin/useradd
Recommends: hwdata

%description
${DETAIL}

%install
cp --archive --link "$LAYOUT/." "%{buildroot}"

%post
${fileText('after-install.sh')}
%preun
[ "$1" = 0 ] || exit 0
${fileText('before-removal.sh')}
%files
%defattr(-,root,root)
%config(noreplace) ${SETTINGS}
${[HOME, ...paths].join('\n')}
`;
  const top = join(scratch, 'rpmbuild');
  writeFileSync(`${top}.spec`, spec);
  run('rpmbuild', ['-bb', '--target', `${arch.gnu}-linux`, '--define', `_topdir ${top}`, `${top}.spec`], {
    env: { LAYOUT: root },
  });
  copy(join(top, 'RPMS', name), join(out, name));
  return join(out, name);
}

/** `make` returns the path of the file. */
export const FORMATS = {
  tar: { program: 'tar', make: makeArchive },
  deb: { program: 'dpkg-deb', make: makeDeb },
  rpm: { program: 'rpmbuild', make: makeRpm },
};
