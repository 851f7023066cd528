'use client';
// The server renders this too, and so imports the package.
import { useEffect } from 'react';
import { load } from 'weftnn';
import { runInPage, show } from '../face-case.js';

export default function Page() {
  useEffect(() => void runInPage(load, '/').then(show), []);
  return null;
}
