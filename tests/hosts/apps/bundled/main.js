import { load } from 'weftnn';
import { runInPage, show } from './face-case.js';

runInPage(load, '').then(show);
