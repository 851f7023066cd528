'use client';
// The server renders this too, and so imports the package.
import { useEffect } from 'react';
import { load } from 'weftnn';
import { runEveryWay, show } from '../face-case.js';

export default function Page() {
  useEffect(() => void runEveryWay(load, '/face.tflite').then(show), []);
  return null;
}
