// One test file, so that the parts share one build of the site and one browser.
import { after, describe } from 'node:test';
import { buildTests } from './demo/builder.mjs';
import { engineTests } from './demo/engines.mjs';
import { gpuTests } from './demo/gpu.mjs';
import { inspectTests } from './demo/inspect.mjs';
import { raceTests } from './demo/race.mjs';
import { closeSite } from './demo/site.mjs';
import { tryTests } from './demo/try.mjs';

after(closeSite);
describe('Try', tryTests);
describe('Inspect', inspectTests);
describe('Build', buildTests);
describe('Race', raceTests);
describe('With WebGPU', gpuTests);
describe('Other browsers', engineTests);
