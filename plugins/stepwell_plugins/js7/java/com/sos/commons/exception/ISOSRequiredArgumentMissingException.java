package com.sos.commons.exception;

public interface ISOSRequiredArgumentMissingException {
    String getArgumentName();
}
