'use client';
// The server renders this too, and so imports the package.
import { useEffect } from 'react';
import { load } from 'weftnn';
import { runInPage, show } from '../face-case.js';
import * as face from '../face/index.js';

export default function Page() {
  useEffect(() => void runInPage(load, '/', face).then(show), []);
  return null;
}
