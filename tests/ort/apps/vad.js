// An app on vad-web, which knows nothing of weftnn.
import * as vad from '@ricky0123/vad-web';

globalThis.vad = vad;
