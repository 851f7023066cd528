// Debian's packages, for what no other registry has. They are unpacked into the cache, which needs no root.
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import path from 'node:path';
import { cacheDir, ensureInstalled } from './cache.mjs';
import { run, toStderr } from './process.mjs';

/** Each package of a group, with its SHA-256. */
const DEBIAN_PINS = {
  armnn: {
    'libarmnn22=20.08-12': '53570243d45ef266568501f74430117b12fe415a0f7aa5ff50639fc8e28c4b3b',
    'libarmnn-dev=20.08-12': '66355ad24828f0c5eb23090e6f4b385027f4019d9b81d2985233369cf3700634',
    'libarmnn-cpuref-backend22=20.08-12': '6b101668a73ad19996b72fbc9087d532ea51a0528965584d39965e22f5ef5334',
  },
  googletest: { 'googletest=1.12.1-0.2': '927be72067517da503b6538026d451455c9e860f5dbfe237f792543db7d5a928' },
};

/** The release that has the pinned versions. */
export function isDebian12() {
  return existsSync('/etc/debian_version') && readFileSync('/etc/debian_version', 'utf8').startsWith('12.');
}

/**
 * The folder that holds a group of packages as the root folder would, without their dependencies.
 * @param {keyof typeof DEBIAN_PINS} name
 */
export function debianFiles(name) {
  const folder = path.join(cacheDir, 'debian', name);
  ensureInstalled(folder, JSON.stringify(DEBIAN_PINS[name]), () => {
    // The system's mirrors, with package lists of our own: only root may refresh the system's.
    const downloads = path.join(folder, 'downloads');
    mkdirSync(path.join(downloads, 'lists/partial'), { recursive: true });
    const flags = ['-qq', '-o', `Dir::State::Lists=${downloads}/lists`, '-o', `Dir::Cache=${downloads}`];
    const options = { cwd: downloads, stdio: toStderr };
    run('apt-get', [...flags, 'update'], options);
    run('apt-get', [...flags, 'download', ...Object.keys(DEBIAN_PINS[name])], options);
    for (const file of readdirSync(downloads).filter((each) => each.endsWith('.deb'))) {
      const bytes = readFileSync(path.join(downloads, file));
      const checksum = createHash('sha256').update(bytes).digest('hex');
      if (!Object.values(DEBIAN_PINS[name]).includes(checksum)) throw new Error(`${file} is not the pinned package`);
      run('dpkg-deb', ['--extract', file, folder], options);
    }
    rmSync(downloads, { recursive: true });
  });
  return folder;
}
