package com.sos.commons.credentialstore;

import com.sos.commons.util.arguments.base.SOSArgument.DisplayMode;
import com.sos.commons.util.arguments.base.SOSArgument;

/** Many jobs include these arguments without ever opening a store. Nothing here opens one. */
public class CredentialStoreArguments extends com.sos.commons.util.common.ASOSArguments {
    public static final String CLASS_KEY = "CREDENTIAL_STORE";

    private final SOSArgument<String> file = new SOSArgument<>("credential_store_file", false);
    private final SOSArgument<String> keyFile = new SOSArgument<>("credential_store_key_file", false);
    private final SOSArgument<String> password =
        new SOSArgument<>("credential_store_password", false, DisplayMode.MASKED);
    private final SOSArgument<String> entryPath = new SOSArgument<>("credential_store_entry_path", false);
    private final SOSArgument<String> keePassModule = new SOSArgument<>("credential_store_keepass_module", false, "JAXB");

    public SOSArgument<String> getFile() {
        return file;
    }

    public SOSArgument<String> getKeyFile() {
        return keyFile;
    }

    public SOSArgument<String> getPassword() {
        return password;
    }

    public SOSArgument<String> getEntryPath() {
        return entryPath;
    }

    public SOSArgument<String> getKeePassModule() {
        return keePassModule;
    }
}
