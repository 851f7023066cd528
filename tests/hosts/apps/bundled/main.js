import { load } from 'weftnn';
import { runInPage, show } from './face-case.js';
import * as face from './face/index.js';

runInPage(load, '', face).then(show);
