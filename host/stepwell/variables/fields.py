"""The variables that stand for one XMP property each."""

from stepwell.variables.definitions import Kind

_CONTACT = "Iptc4xmpCore:CreatorContactInfo/Iptc4xmpCore:"
_COMMON_TEXTS = """photoshop:City photoshop:Country photoshop:Headline photoshop:Instructions photoshop:Source
    photoshop:State CopyrightNotice=dc:rights Description=dc:description DescriptionWriter=photoshop:CaptionWriter
    Title=dc:title"""

# Each entry is Name=path, or only the path if the property has the variable's name.
_TABLE = {
    ("Doc", Kind.TEXT): f"""{_COMMON_TEXTS} pdf:Producer photoshop:Category photoshop:Credit xmp:Label
        photoshop:TransmissionReference Application=xmp:CreatorTool Author=dc:creator[1] Format=dc:format
        AuthorTitle=photoshop:AuthorsPosition CopyrightTerms=xmpRights:UsageTerms
        CopyrightURL=xmpRights:WebStatement""",
    ("Doc", Kind.LIST): "photoshop:SupplementalCategories Authors=dc:creator Keywords=dc:subject",
    ("Doc", Kind.BOOLEAN): "CopyrightStatus=xmpRights:Marked",
    ("Doc", Kind.INTEGER): "photoshop:Urgency xmp:Rating",
    ("Doc", Kind.DATE): "photoshop:DateCreated Created=xmp:CreateDate Modified=xmp:ModifyDate",
    ("Iptc", Kind.TEXT): f"""{_COMMON_TEXTS} Iptc4xmpCore:CountryCode Iptc4xmpCore:IntellectualGenre
        Iptc4xmpCore:Location Creator=dc:creator[1] CreatorJobTitle=photoshop:AuthorsPosition
        JobID=photoshop:TransmissionReference Provider=photoshop:Credit RightsUsageTerms=xmpRights:UsageTerms
        ContactAddress={_CONTACT}CiAdrExtadr ContactCity={_CONTACT}CiAdrCity ContactCountry={_CONTACT}CiAdrCtry
        ContactEmail={_CONTACT}CiEmailWork ContactPCode={_CONTACT}CiAdrPcode ContactPhone={_CONTACT}CiTelWork
        ContactState={_CONTACT}CiAdrRegion ContactWebsite={_CONTACT}CiUrlWork""",
    ("Iptc", Kind.LIST): "Iptc4xmpCore:Scene Iptc4xmpCore:SubjectCode Keywords=dc:subject",
    ("Iptc", Kind.DATE): "photoshop:DateCreated",
    ("Image", Kind.TEXT): """photoshop:ICCProfile tiff:Artist tiff:Copyright tiff:ImageDescription tiff:Make tiff:Model
        tiff:Software""",
    ("Image", Kind.INTEGER): """photoshop:ColorMode tiff:ImageLength tiff:ImageWidth tiff:Orientation
        tiff:PhotometricInterpretation tiff:ResolutionUnit tiff:SamplesPerPixel""",
    ("Image", Kind.RATIONAL): "tiff:XResolution tiff:YResolution",
    ("Image", Kind.DATE): "tiff:DateTime",
    ("Photo", Kind.TEXT): "aux:Lens exif:ExifVersion exif:ImageUniqueID exif:SpectralSensitivity exif:UserComment",
    ("Photo", Kind.INTEGER): """exif:ColorSpace exif:Contrast exif:CustomRendered exif:ExposureMode exif:ExposureProgram
        exif:FocalLengthIn35mmFilm exif:FocalPlaneResolutionUnit exif:GainControl exif:LightSource exif:MeteringMode
        exif:PixelXDimension exif:PixelYDimension exif:Saturation exif:SceneCaptureType exif:Sharpness
        exif:SubjectDistanceRange exif:WhiteBalance SensingFunction=exif:SensingMethod""",
    ("Photo", Kind.RATIONAL): """exif:ApertureValue exif:BrightnessValue exif:CompressedBitsPerPixel
        exif:DigitalZoomRatio exif:ExposureBiasValue exif:ExposureIndex exif:ExposureTime exif:FNumber exif:FlashEnergy
        exif:FocalLength exif:FocalPlaneXResolution exif:FocalPlaneYResolution exif:MaxApertureValue
        exif:ShutterSpeedValue exif:SubjectDistance""",
    ("Photo", Kind.LIST): "exif:ISOSpeedRatings",
    ("Photo", Kind.DATE): "exif:DateTimeDigitized exif:DateTimeOriginal",
}

FIELDS = {
    f"{group}.{name or path.partition(':')[2]}": (kind, path)
    for (group, kind), entries in _TABLE.items()
    for name, _, path in (entry.rpartition("=") for entry in entries.split())
}
