// LiteRT.js calls importScripts, which a module worker lacks. So a classic one imports the module that it is named for.
import(self.name).catch(reportError);
